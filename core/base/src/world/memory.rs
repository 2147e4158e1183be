//! An in-memory `World`, for tests and for callers that supply the file contents.

use std::collections::BTreeMap;

use super::{
    DirectoryEntry, FileType, MAX_SYMLINK_DEPTH, Query, QueryError, QueryResponse, QueryResult, Stat, World,
};
use crate::path::{AbsPath, RelativePathError};
use crate::world::FileOperation;

#[derive(Debug, Clone)]
enum Node {
    File(Vec<u8>),
    Directory,
    Symlink(String),
}

impl Node {
    fn get_file_type(&self) -> FileType {
        match self {
            Self::File(_) => FileType::File,
            Self::Directory => FileType::Directory,
            Self::Symlink(_) => FileType::Symlink,
        }
    }
}

/// Parent directories are created implicitly. It cannot run programs.
#[derive(Debug, Clone, Default)]
pub struct MemoryWorld {
    nodes: BTreeMap<AbsPath, Node>,
}

impl MemoryWorld {
    pub fn add_file(&mut self, path: &str, bytes: impl Into<Vec<u8>>) -> Result<(), RelativePathError> {
        AbsPath::parse(path).map(|path| self.insert_node(&path, Node::File(bytes.into())))
    }

    pub fn add_directory(&mut self, path: &str) -> Result<(), RelativePathError> {
        AbsPath::parse(path).map(|path| self.insert_node(&path, Node::Directory))
    }

    pub fn add_symlink(&mut self, path: &str, target: &str) -> Result<(), RelativePathError> {
        AbsPath::parse(path).map(|path| self.insert_node(&path, Node::Symlink(target.to_owned())))
    }

    /// Applies `operation` as a hook runtime would.
    pub fn apply_operation(&mut self, operation: &FileOperation) -> QueryResult<()> {
        match operation {
            FileOperation::Create { path, .. } if self.nodes.contains_key(path) => {
                return Err(QueryError::Failed("file exists".into()));
            }
            FileOperation::Create { path, bytes } | FileOperation::Replace { path, bytes } => {
                self.insert_node(path, Node::File(bytes.clone()));
            }
            FileOperation::Append { path, bytes } => match self.nodes.get_mut(path) {
                Some(Node::File(content)) => content.extend(bytes),
                _ => self.insert_node(path, Node::File(bytes.clone())),
            },
            FileOperation::Symlink { path, target } => self.insert_node(path, Node::Symlink(target.clone())),
            FileOperation::Rename { from, to } => {
                let node = self.nodes.remove(from).ok_or(QueryError::NotFound)?;
                self.insert_node(to, node);
            }
            FileOperation::Remove { path } => {
                self.nodes.remove(path).ok_or(QueryError::NotFound)?;
            }
        }
        Ok(())
    }

    fn insert_node(&mut self, path: &AbsPath, node: Node) {
        for parent in path.iter_ancestors().skip(1) {
            self.nodes.entry(parent).or_insert(Node::Directory);
        }
        self.nodes.insert(path.clone(), node);
    }

    fn resolve_path(&self, path: &AbsPath, symlink_depth: usize) -> QueryResult<(AbsPath, &Node)> {
        let Some(parent) = path.get_parent() else { return Ok((path.clone(), &Node::Directory)) };
        let parent = self.resolve_path(&parent, symlink_depth)?.0;
        let resolved_path = parent.join(path.get_file_name());
        match self.nodes.get(&resolved_path).ok_or(QueryError::NotFound)? {
            Node::Symlink(_) if symlink_depth == MAX_SYMLINK_DEPTH => {
                Err(QueryError::Failed("too many levels of symbolic links".into()))
            }
            Node::Symlink(target) => self.resolve_path(&parent.join(target), symlink_depth + 1),
            node => Ok((resolved_path, node)),
        }
    }

    fn execute_query(&self, query: &Query) -> QueryResult<QueryResponse> {
        Ok(match query {
            Query::Stat { path } => {
                let node = self.resolve_path(path, 0)?.1;
                let size = if let Node::File(bytes) = node { bytes.len() as u64 } else { 0 };
                QueryResponse::Stat(Stat {
                    kind: node.get_file_type(),
                    size,
                    modified: 0,
                    changed: 0,
                    executable: false,
                })
            }
            Query::List { path } => {
                let (directory, Node::Directory) = self.resolve_path(path, 0)? else {
                    return Err(QueryError::NotFound);
                };
                let entries = self
                    .nodes
                    .range(directory.clone()..)
                    .take_while(|(path, _)| path.as_str().starts_with(directory.as_str()))
                    .filter(|(path, _)| path.get_parent().as_ref() == Some(&directory))
                    .map(|(path, node)| DirectoryEntry {
                        name: path.get_file_name().to_owned(),
                        kind: node.get_file_type(),
                    });
                QueryResponse::Entries(entries.collect())
            }
            Query::Read { path, limit } => match self.resolve_path(path, 0)?.1 {
                Node::File(bytes) if bytes.len() as u64 > *limit => return Err(QueryError::TooLarge),
                Node::File(bytes) => QueryResponse::Bytes(bytes.clone()),
                _ => return Err(QueryError::NotAFile),
            },
            Query::ReadRange { path, offset, length } => match self.resolve_path(path, 0)?.1 {
                Node::File(bytes) => {
                    let rest = bytes.get(*offset as usize..).unwrap_or_default();
                    QueryResponse::Bytes(rest[..rest.len().min(*length as usize)].to_vec())
                }
                _ => return Err(QueryError::NotAFile),
            },
            Query::RealPath { path } => QueryResponse::Path(self.resolve_path(path, 0)?.0.to_string()),
            Query::ReadLink { path } => {
                let parent = self.resolve_path(&path.get_parent().ok_or(QueryError::NotFound)?, 0)?.0;
                match self.nodes.get(&parent.join(path.get_file_name())) {
                    Some(Node::Symlink(target)) => QueryResponse::Path(target.clone()),
                    _ => return Err(QueryError::NotFound),
                }
            }
            Query::Run(_) => return Err(QueryError::NotFound),
        })
    }
}

impl World for MemoryWorld {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        queries
            .iter()
            .map(|query| self.execute_query(query).unwrap_or_else(QueryResponse::Unavailable))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn write_path_resolves_through_dangling_symlinks() {
        let mut memory = MemoryWorld::default();
        memory.add_directory("/home/u/.ssh").unwrap();
        memory.add_symlink("/p/keys", "../home/u/.ssh").unwrap();
        memory.add_symlink("/p/note", "keys/authorized_keys").unwrap();
        memory.add_symlink("/p/loop", "loop").unwrap();
        let world: &dyn World = &memory;
        let resolve_write_path = |path| world.resolve_write_path(&AbsPath::parse(path).unwrap()).to_string();
        assert_eq!(resolve_write_path("/p/keys/new/file"), "/home/u/.ssh/new/file");
        assert_eq!(resolve_write_path("/p/note"), "/home/u/.ssh/authorized_keys");
        assert_eq!(resolve_write_path("/p/loop"), "/p/loop");
    }
}
