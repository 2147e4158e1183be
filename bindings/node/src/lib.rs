//! Converts between Node and the core's API.

use forestay_base::diagnostic::Diagnostic;
use forestay_core::api::{ApiRequest, INVALID_ARGUMENT_CODE};
use forestay_system::{EnvironmentVariables, Interpreter, NativePlatform};
use napi::bindgen_prelude::{Object, Uint8Array};
use napi::{Env, Error, Result, Status};
use napi_derive::napi;

/// `arguments` and the response are JSON, as in the WASM binding, so that both parse them identically.
#[napi(catch_unwind)]
pub fn call(
    env: &Env,
    function: String,
    arguments: String,
    process_env: Object,
    attachments: Option<Vec<Uint8Array>>,
) -> Result<String> {
    let attachments: Vec<&[u8]> = attachments.iter().flatten().map(AsRef::as_ref).collect();
    let interpreter = NodeInterpreter { process_env };
    let response = ApiRequest::from_json(&function, &arguments)
        .and_then(|request| request.handle_request(&attachments, &NativePlatform::new(&interpreter)));
    match response.and_then(|response| response.to_json()).map_err(Diagnostic::from) {
        Ok(json) => Ok(json),
        Err(error) if error.code == INVALID_ARGUMENT_CODE => {
            env.throw_type_error(&error.to_string(), None)?;
            Err(Error::from_status(Status::PendingException))
        }
        Err(error) => Err(Error::from_reason(error.to_string())),
    }
}

struct NodeInterpreter<'env> {
    process_env: Object<'env>,
}

impl Interpreter for NodeInterpreter<'_> {
    fn read_environment(&self) -> std::result::Result<EnvironmentVariables, String> {
        let names = Object::keys(&self.process_env).map_err(|error| error.reason.clone())?;
        let read_variable = |name: String| {
            let value = self.process_env.get::<String>(&name).ok()??;
            Some((name.into(), value.into()))
        };
        Ok(names.into_iter().filter_map(read_variable).collect())
    }
}
