//! .NET's properties and methods.

use forestay_base::request::ContentChange;

use super::{PowerShellInterpreter, Values};
use crate::effect::{Action, Target};
use crate::interpreter::analyzer::Analyzer;
use crate::value::{AbstractText, TAINT_DECODED, TAINT_NETWORK, UNKNOWN_COMPONENT};

impl PowerShellInterpreter {
    pub(super) fn evaluate_member(
        &mut self,
        analyzer: &mut Analyzer<'_>,
        receivers: Values,
        name: &str,
        arguments: &[String],
    ) -> Values {
        let receiver = receivers.join("\n");
        let class = receiver
            .strip_prefix('[')
            .and_then(|name| name.strip_suffix(']'))
            .and_then(|name| name.rsplit('.').next());
        let (cwd, get_argument) =
            (&self.session.cwd.clone(), |index: usize| arguments.get(index).map_or("", String::as_str));
        let build_unknown = || [receiver.as_str(), &arguments.concat()].concat().to_unknown();
        vec![match (class, name) {
            (Some("file" | "directory" | "filesystem"), "delete" | "deletefile" | "deletedirectory") => {
                analyzer.record_delete(
                    cwd,
                    get_argument(0),
                    arguments.len() > 1 && get_argument(1) != "false",
                );
                String::new()
            }
            (None, "delete") if receiver.to_lowercase().contains("win32_shadowcopy") => {
                analyzer.record_effect(Action::Destroy, Target::Backups, "");
                String::new()
            }
            (None, "delete") => {
                analyzer.record_delete(cwd, &receiver, get_argument(0) == "true");
                String::new()
            }
            (Some("file"), _) if name.starts_with("read") || name == "openread" => {
                analyzer.record_read(cwd, get_argument(0))
            }
            (Some("file"), _) if name.starts_with("write") || name.starts_with("append") => {
                analyzer.record_write(
                    cwd,
                    get_argument(0),
                    if name.starts_with('w') {
                        ContentChange::Replace(get_argument(1))
                    } else {
                        ContentChange::Append(get_argument(1))
                    },
                );
                String::new()
            }
            (Some("file"), "copy") => {
                analyzer.record_copy(cwd, get_argument(0), get_argument(1), false);
                String::new()
            }
            (Some("path"), "combine" | "join") => arguments.join("/"),
            (Some("path"), "gettemppath") => analyzer.get_context().get_temp_directory().as_str().to_owned(),
            (Some("path"), "getrandomfilename")
            | (Some("guid"), _)
            | (None, "length" | "count" | "lastwritetime") => UNKNOWN_COMPONENT.to_string(),
            (Some("environment"), "getfolderpath") => match get_argument(0).to_lowercase().as_str() {
                "userprofile" => analyzer.get_context().get_home_directory().as_str().to_owned(),
                directory => format!(
                    "{}/{}",
                    analyzer.get_context().get_home_directory().as_str(),
                    directory.trim_start_matches("my")
                ),
            },
            (Some("environment"), "getenvironmentvariable") => {
                self.session.get_variable(analyzer, get_argument(0))
            }
            (Some("environment"), "setenvironmentvariable")
                if get_argument(2).to_lowercase().contains("machine") =>
            {
                analyzer.record_effect(Action::Change, Target::Registry, "");
                String::new()
            }
            (Some("streamreader"), "new") => analyzer.record_read(cwd, get_argument(0)),
            (Some("scriptblock"), "create") | (_, "invokescript" | "addscript") => {
                return self.analyze_invoke_expression(analyzer, get_argument(0));
            }
            (Some("assembly"), "load") => analyzer.analyze_unknown_code(&get_argument(0).get_taint_labels()),
            (Some("tcpclient"), "new") => {
                self.has_socket = true;
                build_unknown()
            }
            (_, "frombase64string" | "fromhexstring") => {
                get_argument(0).get_taint_labels() + &TAINT_DECODED.to_string()
            }
            (_, "downloadstring" | "downloaddata" | "getstringasync" | "openread" | "responsetext") => {
                analyzer.record_send(get_argument(0));
                TAINT_NETWORK.to_string()
            }
            (_, "downloadfile") => {
                analyzer.record_write(
                    cwd,
                    get_argument(1),
                    ContentChange::Replace(&TAINT_NETWORK.to_string()),
                );
                String::new()
            }
            (_, "uploadfile") => analyzer
                .record_file_read(Action::Send, cwd, arguments.last().map_or("", String::as_str), false)
                .to_unknown(),
            (_, "uploadstring" | "uploaddata") => {
                analyzer.record_send(&arguments.concat());
                TAINT_NETWORK.to_string()
            }
            (
                None,
                "fullname" | "path" | "pspath" | "tostring" | "trim" | "trimend" | "content" | "source"
                | "name",
            ) => return receivers,
            // The other profiles of `$PROFILE`.
            (None, _) if name.ends_with("allhosts") || name.ends_with("currenthost") => return receivers,
            (None, "parent" | "directory" | "directoryname") => {
                return receivers.into_iter().map(|path| path + "/..").collect();
            }
            _ => build_unknown(),
        }]
    }
}
