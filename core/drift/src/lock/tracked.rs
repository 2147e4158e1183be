//! A `World` that exposes only tracked files, as in a fresh clone.

use forestay_base::path::AbsPath;
use forestay_base::world::{Query, QueryError, QueryResponse, World};

pub(crate) struct TrackedFilesWorld<'a> {
    pub world: &'a dyn World,
    pub root: &'a AbsPath,
    /// Sorted, and relative to `root`.
    pub files: &'a [&'a str],
}

impl TrackedFilesWorld<'_> {
    fn is_file(&self, relative_path: &str) -> bool {
        self.files.binary_search(&relative_path).is_ok()
    }

    fn contains_path(&self, path: &AbsPath) -> bool {
        path.strip_base(self.root).is_some_and(|relative_path| {
            let prefix = format!("{relative_path}/");
            let first_descendant = self.files.get(self.files.partition_point(|file| **file < *prefix));
            relative_path.is_empty()
                || self.is_file(relative_path)
                || first_descendant.is_some_and(|file| file.starts_with(&prefix))
        })
    }

    /// Returns true if `path` is tracked, or passes through a tracked symlink.
    fn is_reachable(&self, path: &AbsPath) -> bool {
        self.contains_path(path)
            || path.iter_ancestors().any(|ancestor| {
                ancestor.strip_base(self.root).is_some_and(|relative_path| self.is_file(relative_path))
            })
    }

    fn execute_query(&self, query: &Query) -> Result<QueryResponse, QueryError> {
        let forward_query =
            || self.world.execute_queries(std::slice::from_ref(query)).pop().ok_or(QueryError::NotFound);
        let path = match query {
            Query::Stat { path }
            | Query::List { path }
            | Query::Read { path, .. }
            | Query::RealPath { path }
                if self.is_reachable(path) =>
            {
                path
            }
            Query::ReadLink { path } if self.is_reachable(path) => return forward_query(),
            _ => return Err(QueryError::NotFound),
        };
        let real_path = Some(self.world.resolve_real_path(path)?)
            .filter(|real_path| self.contains_path(real_path))
            .ok_or(QueryError::NotFound)?;
        Ok(match forward_query()? {
            QueryResponse::Entries(entries) => QueryResponse::Entries(
                entries
                    .into_iter()
                    .filter(|entry| self.contains_path(&real_path.join(&entry.name)))
                    .collect(),
            ),
            other => other,
        })
    }
}

impl World for TrackedFilesWorld<'_> {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        queries
            .iter()
            .map(|query| self.execute_query(query).unwrap_or_else(QueryResponse::Unavailable))
            .collect()
    }
}
