//! Reads Claude Code's marketplace listings, whose entries can add hooks and servers to a plugin.

use std::borrow::Cow;
use std::collections::BTreeMap;

use forestay_base::path::AbsPath;
use forestay_base::text::strip_bom;
use forestay_hosts::claude_code::MARKETPLACE_PATH;
use forestay_hosts::config::schema::PLUGIN_MANIFEST;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::read::read_non_credential_file;
use super::{ConfigScanner, ScanOrigin};
use crate::digest::hash_secret_part;
use crate::snapshot::{Item, ItemKind, ItemPart, Scope};

#[derive(Debug, Clone)]
pub(crate) struct MarketplaceEntry {
    listing_path: AbsPath,
    /// The entry's hooks and servers, as a plugin manifest in JSON.
    manifest: Vec<u8>,
}

/// A listing can have hundreds of entries, so the other fields are skipped and nothing is built.
#[derive(Deserialize)]
struct MarketplaceListing<'a> {
    #[serde(borrow, default)]
    plugins: Vec<ListedPlugin<'a>>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
struct ListedPlugin<'a> {
    #[serde(borrow, default)]
    name: Cow<'a, str>,
    hooks: Option<&'a RawValue>,
    mcp_servers: Option<&'a RawValue>,
    lsp_servers: Option<&'a RawValue>,
}

impl ConfigScanner<'_> {
    /// Returns, by `NAME@MARKETPLACE`, the entries of `marketplace_name` that define hooks or servers.
    pub(super) fn read_marketplace_entries(
        &mut self,
        marketplace_name: &str,
        known_marketplaces: &Value,
    ) -> BTreeMap<String, MarketplaceEntry> {
        let Some(location) = known_marketplaces[marketplace_name]["installLocation"].as_str() else {
            return BTreeMap::new();
        };
        // The location of a marketplace that was added by URL is the listing itself.
        let location = self.layout.resolve_path(&self.layout.home, location);
        let candidates = [location.join(MARKETPLACE_PATH), location];
        let read_listing = |path: AbsPath| Some((read_non_credential_file(&path, self.world)?, path));
        let Some((bytes, listing_path)) = candidates.into_iter().find_map(read_listing) else {
            return BTreeMap::new();
        };
        let Ok(listing) = serde_json::from_slice::<MarketplaceListing>(strip_bom(&bytes)) else {
            // The host's parser accepts more, such as duplicate keys.
            let label = self.layout.format_path(&listing_path, false);
            let mut item = Item::new(Scope::User, ItemKind::Setting, label.clone(), label);
            let not_measured = Some("the listing cannot be parsed, so it is compared as a whole".to_owned());
            item.add_part("", ItemPart { not_measured, ..hash_secret_part(self.request.key, &bytes) });
            self.add_item(item);
            return BTreeMap::new();
        };
        let entries = listing.plugins.iter().filter_map(|plugin| {
            plugin.hooks.or(plugin.mcp_servers).or(plugin.lsp_servers)?;
            let manifest = serde_json::to_vec(plugin).ok()?;
            let entry = MarketplaceEntry { listing_path: listing_path.clone(), manifest };
            Some((format!("{}@{marketplace_name}", plugin.name), entry))
        });
        // Of entries with the same name, the first is kept.
        entries.rev().collect()
    }

    pub(super) fn scan_marketplace_entry(&mut self, origin: &ScanOrigin) {
        let Some(entry) = origin.plugin.as_ref().and_then(|plugin| plugin.marketplace_entry.as_ref()) else {
            return;
        };
        let label = self.layout.format_path(&entry.listing_path, false);
        let mut file = Item::new(origin.scope, ItemKind::Setting, label.clone(), label);
        self.scan_settings(&mut file, &entry.listing_path, &PLUGIN_MANIFEST, origin, &entry.manifest);
        // The file has parts only if the entry could not be read key by key.
        if !file.parts.is_empty() {
            self.add_item(file);
        }
    }
}
