//! The state that a process inherits.

use std::collections::BTreeMap;
use std::rc::Rc;

use forestay_base::collections::InsertAll;
use forestay_base::path::AbsPath;

#[derive(Clone, Default, PartialEq, Eq)]
pub struct Variable {
    /// A scalar's single value, or an array's elements.
    pub values: Rc<Vec<String>>,
    pub exported: bool,
}

pub type Variables = BTreeMap<Rc<str>, Variable>;

/// The state that a child process inherits.
#[derive(Clone, Copy)]
pub struct ProcessEnvironment<'p> {
    pub cwd: &'p AbsPath,
    pub variables: &'p Variables,
    /// `None` if stdin is neither piped nor redirected.
    pub stdin: Option<&'p str>,
}

impl ProcessEnvironment<'_> {
    pub fn get_exported_variables(&self) -> Variables {
        let exported = self.variables.iter().filter(|(_, variable)| variable.exported);
        exported.map(|(name, variable)| (name.clone(), variable.clone())).insert_all()
    }
}
