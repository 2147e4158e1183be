//! The fixture of the guard's tests: an in-memory project, and the verdict on a call in it.

use forestay_base::context::Context;
use forestay_base::world::MemoryWorld;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::request::{CheckKind, Request};
use forestay_policy::verdict::{Decision, Verdict};

pub struct TestProject {
    pub context: Context,
    pub world: MemoryWorld,
}

impl TestProject {
    /// Returns a project whose file system is empty.
    pub fn new_empty() -> Self {
        let context =
            Context::new_minimal("/home/user".parse().unwrap(), "/home/user/project".parse().unwrap());
        Self { context, world: MemoryWorld::default() }
    }

    /// Paths are relative to the project.
    pub fn with_files(files: &[(&str, &str)]) -> Self {
        let mut project = Self::new_empty();
        project.world.add_directory("/home/user/project/.git").unwrap();
        for (path, text) in files {
            project.world.add_file(project.context.cwd.join(path).as_str(), *text).unwrap();
        }
        project
    }

    pub fn load_policy(&self) -> EffectivePolicy {
        EffectivePolicy::load(&self.context, &[&self.context.cwd], &self.world)
    }

    pub fn check_request(&self, request: &Request) -> Verdict {
        request.run_check(&self.context, &self.load_policy(), &self.world)
    }

    pub fn check_command(&self, command: &str) -> Verdict {
        self.check_request(&Request { input: command.into(), ..Request::default() })
    }

    pub fn check_path(&self, kind: CheckKind, path: &str) -> Decision {
        self.check_request(&Request { input: path.into(), kind, ..Request::default() }).decision
    }

    #[track_caller]
    pub fn assert_decision(&self, expected: Decision, commands: &[&str]) {
        for command in commands {
            let verdict = self.check_command(command);
            assert_eq!(verdict.decision, expected, "{command}: {:#?}", verdict.findings);
        }
    }
}
