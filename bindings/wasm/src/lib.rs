//! Converts between JavaScript and the core's API. A panic traps, and `npm/src/instance.ts` creates a new instance.

use forestay_base::context::Context;
use forestay_base::diagnostic::Diagnostic;
use forestay_base::path::AbsPath;
use forestay_base::platform::{Platform, ProcessDirectories};
use forestay_base::world::{FileOperation, Query, QueryResponse};
use forestay_core::api::{ApiError, ApiRequest, INVALID_ARGUMENT_CODE};
use js_sys::{Function, Reflect, Uint8Array};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_wasm_bindgen::Serializer;
use wasm_bindgen::prelude::*;

const TO_JS: Serializer = Serializer::new().serialize_maps_as_objects(true).serialize_missing_as_null(true);

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(js_name = String)]
    fn to_js_string(value: &JsValue) -> String;
}

/// `arguments` is JSON, because serde-wasm-bindgen ignores unknown fields, such as a misspelled pin.
#[wasm_bindgen]
pub fn call(
    function: &str,
    arguments: &str,
    platform: &JsValue,
    attachments: Option<Vec<Uint8Array>>,
) -> Result<String, JsValue> {
    let attachments: Vec<_> = attachments.iter().flatten().map(Uint8Array::to_vec).collect();
    let attachments: Vec<_> = attachments.iter().map(Vec::as_slice).collect();
    ApiRequest::from_json(function, arguments)
        .and_then(|request| request.handle_request(&attachments, &JavaScriptPlatform(platform)))
        .and_then(|response| response.to_json())
        .map_err(to_js_exception)
}

fn to_js_exception(error: ApiError) -> JsValue {
    let diagnostic = Diagnostic::from(error);
    match diagnostic.code {
        INVALID_ARGUMENT_CODE => js_sys::TypeError::new(&diagnostic.to_string()).into(),
        _ => js_sys::Error::new(&diagnostic.to_string()).into(),
    }
}

/// Wraps an object that implements `Platform` of `npm/src/core.ts`.
struct JavaScriptPlatform<'o>(&'o JsValue);

impl Platform for JavaScriptPlatform<'_> {
    fn get_directories(&self, home: Option<AbsPath>) -> Result<Option<ProcessDirectories>, String> {
        self.call_method("getDirectories", &home)
    }

    fn get_context(&self, home: Option<AbsPath>) -> Result<Option<Context>, String> {
        self.call_method("getContext", &home)
    }

    fn execute_queries(&self, queries: &[Query]) -> Result<Vec<QueryResponse>, String> {
        self.call_method("executeQueries", &queries)
    }

    fn apply_operation(&self, operation: &FileOperation) -> Result<(), String> {
        self.call_method::<Option<String>>("applyOperation", operation)?.map_or(Ok(()), Err)
    }
}

impl JavaScriptPlatform<'_> {
    fn call_method<T: DeserializeOwned>(&self, method: &str, argument: &impl Serialize) -> Result<T, String> {
        let invoke = || -> Result<T, JsValue> {
            let method: Function = Reflect::get(self.0, &method.into())?.dyn_into()?;
            Ok(serde_wasm_bindgen::from_value(method.call1(self.0, &argument.serialize(&TO_JS)?)?)?)
        };
        invoke().map_err(|thrown| to_js_string(&thrown))
    }
}
