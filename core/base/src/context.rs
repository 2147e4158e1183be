//! Process information that the runtime passes to the core.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::path::AbsPath;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Context {
    pub os: Os,
    pub home: AbsPath,
    pub cwd: AbsPath,
    /// The program that is running Forestay.
    pub program: Option<AbsPath>,
    /// Environment variables. A repository can set them, so none may weaken a hook or relocate its state.
    pub env: BTreeMap<String, String>,
    /// Unix milliseconds.
    pub now_ms: u64,
    /// Fresh random bytes, for new keys and ids.
    #[serde(with = "serde_bytes")]
    #[schemars(with = "crate::schema::Bytes")]
    pub entropy: [u8; 32],
}

impl Context {
    /// Returns a Linux context with an empty `env`, and with `now_ms` and `entropy` set to zero.
    pub fn new_minimal(home: AbsPath, cwd: AbsPath) -> Self {
        Self { os: Os::Linux, home, cwd, program: None, env: BTreeMap::new(), now_ms: 0, entropy: [0; 32] }
    }

    pub fn get_state_directory(&self) -> AbsPath {
        self.home.join(".forestay")
    }

    /// Returns the environment variable `name` if it is set and not empty.
    pub fn get_env_var(&self, name: &str) -> Option<&str> {
        self.env.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }
}
