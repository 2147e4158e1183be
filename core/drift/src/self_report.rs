//! The model, tools and servers that the agent reports about itself.

use crate::digest::hash_secret_part;
use crate::redact;
use crate::snapshot::{Item, ItemKind, ItemPart, Scope};

/// Reported by a running agent, and not verified.
#[derive(Debug, Clone, Default)]
pub struct SelfReport {
    pub model: Option<String>,
    pub tools: Vec<String>,
    pub mcp_servers: Vec<String>,
}

impl SelfReport {
    pub(super) fn to_items(&self) -> impl Iterator<Item = Item> {
        let lists =
            [("model", self.model.as_slice()), ("tools", &self.tools), ("MCP servers", &self.mcp_servers)];
        lists.into_iter().filter(|(_, names)| !names.is_empty()).map(|(title, names)| {
            let mut item =
                Item::new(Scope::Local, ItemKind::SelfReported, title.to_owned(), title.to_owned());
            for name in names.iter().map(|name| redact::redact_name(name.trim())) {
                let part = hash_secret_part(None, name.as_bytes());
                if title == "model" {
                    item.add_part("", ItemPart { shown: Some(name), ..part })
                } else {
                    item.add_part(name, part)
                }
            }
            item
        })
    }
}
