//! Finds the Python or Node package, and keeps the copy of it that the hook runs.

use std::fs;

use anyhow::{Context as _, ensure};
use forestay_base::context::Context;
use forestay_base::path::AbsPath;
use forestay_base::world::{FileOperation, FileType, ProcessSpec};

use super::{RuntimeLanguage, RuntimeStartCommand, VERSION};
use crate::setup::files;
use crate::system::{self, NATIVE_WORLD, to_native};

/// Each script prints the interpreter path, then the directories to copy. A virtual environment's interpreter is not
/// used, because it is often inside a project.
const FIND_IN_PYTHON: &str =
    "import sys; sys.path[:] = filter(None, sys.path); import os, forestay._core as core
print(os.path.realpath(sys._base_executable), os.path.dirname(core.__file__), sep='\\n')";
const FIND_IN_NODE: &str = "const { dirname } = require('path');
const resolveDirectory = (name, ...paths) => dirname(require.resolve(name + '/package.json', { paths }));
const ours = resolveDirectory('forestay', process.argv[1], dirname(process.execPath) + '/../lib', dirname(process.execPath));
console.log(process.execPath + '\\n' + ours);
try { console.log(resolveDirectory(`@forestay/${process.platform}-${process.arch}`, ours)); } catch {}";

impl RuntimeLanguage {
    /// Returns the interpreter and the directories of the package that ships `source_binary`.
    fn find_package(
        self,
        source_binary: &AbsPath,
        context: &Context,
    ) -> anyhow::Result<(AbsPath, Vec<AbsPath>)> {
        let binary_directory = source_binary.join("..");
        let (names, args, installer) = match self {
            Self::Python => (
                vec![binary_directory.join("python").to_string(), "python3".into(), "python".into()],
                vec!["-E", "-X", "utf8", "-c", FIND_IN_PYTHON],
                "pip",
            ),
            _ => (vec!["node".into()], vec!["-e", FIND_IN_NODE, binary_directory.as_str()], "npm"),
        };
        let found = names.iter().find_map(|name| {
            let program = which::which(name).ok()?.into_os_string().into_string().ok()?;
            let argv = [program.as_str()].into_iter().chain(args.clone()).map(String::from).collect();
            let env = ["NODE_OPTIONS", "NODE_PATH"].map(|name| (name.into(), String::new())).into();
            let request =
                ProcessSpec { argv, cwd: context.home.clone(), env, stdin: Vec::new(), timeout_ms: 20_000 };
            let output =
                NATIVE_WORLD.run_process(request).ok().filter(|output| output.exit_code == Some(0))?;
            let text = String::from_utf8(output.stdout).ok()?;
            let mut paths = text.lines().filter_map(|line| AbsPath::parse(line).ok());
            Some((paths.next()?, paths.collect()))
        });
        found.with_context(|| {
            format!("found no {} that has the forestay package: install it with {installer}, and run its `forestay`", self.as_str())
        })
    }

    /// Copies the package, and records how to start it.
    pub(super) fn install_package(self, source_binary: &AbsPath, context: &Context) -> anyhow::Result<()> {
        if self == Self::Native {
            return Ok(());
        }
        let (interpreter, packages) = self.find_package(source_binary, context)?;
        if let Some(project) =
            NATIVE_WORLD.find_repository_root(&context.cwd).filter(|root| !context.home.is_within(root))
        {
            ensure!(
                !interpreter.is_within(&NATIVE_WORLD.resolve_write_path(&project)),
                "{interpreter} is part of this project, which could then change the hook: use one from outside it"
            );
        }
        let directory = self.get_install_directory(&context.home);
        let (flags, entry, destinations): (&[&str], _, &[&str]) = match self {
            Self::Python => (&["-I", "-S", "-X", "utf8"], "forestay/_start.py", &["forestay"]),
            _ => (
                &["--no-global-search-paths"],
                "node_modules/forestay/dist/cli.js",
                &["node_modules/forestay", "node_modules/@forestay/{}"],
            ),
        };
        for (package, destination) in packages.iter().zip(destinations) {
            copy_directory(package, &directory.join(&destination.replace("{}", package.get_file_name())))?;
        }
        let args =
            flags.iter().map(|flag| flag.to_string()).chain([directory.join(entry).to_string()]).collect();
        let start = RuntimeStartCommand { version: VERSION, interpreter: interpreter.to_string(), args };
        system::apply_operation(&FileOperation::Replace {
            path: directory.join("start.json"),
            bytes: serde_json::to_vec_pretty(&start)?,
        })
    }

    pub fn remove_copies(context: &Context) -> anyhow::Result<()> {
        let directories =
            [Self::Python, Self::Node].map(|language| language.get_install_directory(&context.home));
        for directory in directories.iter().filter(|directory| to_native(directory).exists()) {
            fs::remove_dir_all(to_native(directory)).with_context(|| format!("cannot remove {directory}"))?;
        }
        Ok(())
    }
}

fn copy_directory(from: &AbsPath, to: &AbsPath) -> anyhow::Result<()> {
    for entry in NATIVE_WORLD.list_directory(from).with_context(|| format!("cannot read {from}"))? {
        let (from, to) = (from.join(&entry.name), to.join(&entry.name));
        match entry.kind {
            FileType::Directory if matches!(entry.name.as_str(), "__pycache__" | "node_modules") => {}
            FileType::Directory => copy_directory(&from, &to)?,
            _ => files::copy_file(&from, &to)?,
        }
    }
    Ok(())
}
