//! The SBOM in Markdown, for a CI job's summary.

use forestay_drift::ItemKind;

use super::inventory::{ROOT_FILES, get_root_file_id};
use super::sbom::Sbom;

/// GitHub drops a summary of over 1 MB.
const MAX_ROWS: usize = 60;

/// A code span disables markup, links and mentions. `|` is replaced because table cells are split first.
fn format_code_span(text: &str) -> String {
    format!("` {} `", text.replace('`', "'").replace('|', "¦"))
}

fn format_table(title: &str, heading: &str, rows: impl Iterator<Item = Vec<String>>) -> String {
    let rows: Vec<_> = rows.collect();
    let Some(first) = rows.first() else { return String::new() };
    let mut text = format!("\n### {title}\n\n| {heading} |\n|{}\n", " --- |".repeat(first.len()));
    for row in rows.iter().take(MAX_ROWS) {
        let cells =
            row.iter().map(|cell| if cell.is_empty() { String::new() } else { format_code_span(cell) });
        text += &format!("| {} |\n", Vec::from_iter(cells).join(" | "));
    }
    text.extend(
        (rows.len() > MAX_ROWS).then(|| format!("\nThe SBOM lists {} more.\n", rows.len() - MAX_ROWS)),
    );
    text
}

pub fn render_summary(sbom: &Sbom) -> String {
    let shorten_digest = |digest: &Option<String>| format!("{:.12}", digest.as_deref().unwrap_or_default());
    let components = &sbom.inventory.components;
    let models = components.values().filter(|item| item.is_model());
    let root_files = ROOT_FILES.iter().filter_map(|name| components.get(&get_root_file_id(name)));
    let packages = sbom
        .filter_by_kind(ItemKind::Plugin)
        .chain(sbom.filter_by_kind(ItemKind::Skill))
        .filter(|item| item.sha256.is_some());
    let rows = models.chain(root_files).chain(sbom.filter_by_kind(ItemKind::McpServer)).chain(packages).map(
        |item| {
            vec![
                item.format_title(),
                Vec::from_iter(item.states.iter().cloned()).join(", "),
                item.format_evidence(),
                shorten_digest(&item.sha256),
            ]
        },
    );
    let changes = sbom.session.iter().flat_map(|session| &session.changes);
    let changes = changes.map(|item| {
        vec![
            item.name.clone(),
            item.change.into(),
            shorten_digest(&item.sha256_at_start),
            shorten_digest(&item.sha256_at_end),
        ]
    });
    let grants =
        sbom.permissions.iter().map(|(evidence, grant)| vec![grant.clone(), evidence.as_str().into()]);
    let when = if sbom.is_session_start { "as the session found it" } else { "as it is now" };
    let unchanged = sbom.session.as_ref().is_some_and(|session| session.changes.is_empty());
    [
        format!("## Agent SBOM\n\n{}, {when}.", sbom.host.get_display_name()),
        if unchanged { " Its setup has not changed since the session started.\n" } else { "\n" }.to_owned(),
        format_table(
            "Changed since the session started",
            "Item | Change | At the start | At the end",
            changes,
        ),
        format_table("Made of", "Item | Status | Evidence | SHA-256", rows),
        format_table("Permissions", "Permission | Evidence", grants),
        format_table("Not measured", "What", sbom.list_unmeasured().into_iter().map(|gap| vec![gap])),
    ]
    .concat()
}
