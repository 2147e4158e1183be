//! Runs the binary with a throwaway home and project, and none of the caller's environment.

// Each test module uses its own part of this.
#![allow(dead_code)]

use std::fs;
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

pub struct Sandbox {
    pub root: PathBuf,
    pub home: PathBuf,
    /// `~/project`, the working directory of every command.
    pub project: PathBuf,
    /// Added to every command's environment.
    pub env: Vec<(String, String)>,
    _temp_directory: TempDir,
}

#[derive(Debug)]
pub struct CommandOutput {
    pub exit_code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Sandbox {
    pub fn new() -> Self {
        Self::with_home("home")
    }

    pub fn with_home(name: &str) -> Self {
        // Not the system's temporary directory, whose contents the guard treats as disposable.
        let directory = TempDir::with_prefix_in("sandbox", env!("CARGO_TARGET_TMPDIR")).unwrap();
        let root = directory.path().canonicalize().unwrap();
        let home = root.join(name);
        let project = home.join("project");
        // Its own `.git` keeps the project from being treated as part of the enclosing checkout.
        fs::create_dir_all(project.join(".git")).unwrap();
        Self { root, home, project, env: Vec::new(), _temp_directory: directory }
    }

    /// Resolves `~/x` against the home directory, and a relative path against the project.
    pub fn resolve_path(&self, path: &str) -> PathBuf {
        path.strip_prefix("~/").map_or_else(|| self.project.join(path), |rest| self.home.join(rest))
    }

    pub fn write_file(&self, path: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.resolve_path(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, contents).unwrap();
        path
    }

    pub fn read_file(&self, path: &str) -> String {
        fs::read_to_string(self.resolve_path(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    /// Returns a command that runs `program` in the sandbox, with `ROOT/bin` first on its PATH.
    pub fn build_command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.project).env_clear().env("HOME", &self.home);
        command.env("PATH", format!("{}/bin:/usr/bin:/bin", self.root.display()));
        command.envs(self.env.iter().cloned());
        command
    }

    pub fn build_forestay_command(&self, args: &[&str]) -> Command {
        let mut command = self.build_command(env!("CARGO_BIN_EXE_forestay"));
        command.args(args);
        command
    }

    pub fn run_forestay(&self, args: &[&str]) -> CommandOutput {
        self.run_with_stdin(args, "")
    }

    pub fn run_with_stdin(&self, args: &[&str], stdin: impl AsRef<[u8]>) -> CommandOutput {
        CommandOutput::from_command(&mut self.build_forestay_command(args), stdin)
    }

    /// Returns the hook's response to `payload`.
    pub fn run_hook(&self, host: &str, payload: &Value) -> Value {
        self.run_with_stdin(&["hook", host], payload.to_string()).assert_exit_code(0).parse_json()
    }
}

impl From<Output> for CommandOutput {
    fn from(output: Output) -> Self {
        Self {
            exit_code: output.status.code().unwrap_or_else(|| panic!("ended by a signal: {output:?}")),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }
}

impl CommandOutput {
    pub fn from_command(command: &mut Command, stdin: impl AsRef<[u8]>) -> Self {
        // A file, so that a large input cannot fill a pipe.
        let mut input = tempfile::tempfile().unwrap();
        input.write_all(stdin.as_ref()).unwrap();
        input.rewind().unwrap();
        command.stdin(input).output().unwrap().into()
    }

    #[track_caller]
    pub fn assert_exit_code(self, expected_code: i32) -> Self {
        assert_eq!(self.exit_code, expected_code, "\n{}{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that stdout or stderr contains `text`.
    #[track_caller]
    pub fn assert_output_contains(self, text: &str) -> Self {
        let (out, err) = (&self.stdout, &self.stderr);
        assert!(out.contains(text) || err.contains(text), "no {text:?} in:\n{out}{err}");
        self
    }

    #[track_caller]
    pub fn parse_json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
