//! Converts between Python and the core's API.

use std::path::PathBuf;
use std::sync::OnceLock;

use forestay_base::diagnostic::Diagnostic;
use forestay_core::api::{ApiError, ApiRequest, INVALID_ARGUMENT_CODE};
use forestay_system::{EnvironmentVariables, Interpreter, NativePlatform};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pythonize::{Depythonizer, pythonize};

pyo3::import_exception!(forestay._values, ArgumentError);

#[pyfunction]
#[pyo3(signature = (function, arguments, attachments = Vec::new(), /))]
fn call<'py>(
    function: &str,
    arguments: &Bound<'py, PyAny>,
    attachments: Vec<PyBackedBytes>,
) -> PyResult<Bound<'py, PyAny>> {
    let py = arguments.py();
    let request = ApiRequest::from_deserializer(function, &mut Depythonizer::from_object(arguments))
        .map_err(to_python_exception)?;
    let attachments: Vec<&[u8]> = attachments.iter().map(AsRef::as_ref).collect();
    let interpreter = PythonInterpreter::default();
    let is_short_running = request.is_short_running();
    let handle_request = || request.handle_request(&attachments, &NativePlatform::new(&interpreter));
    let response = if is_short_running { handle_request() } else { py.detach(handle_request) };
    if let Some(exception) = interpreter.signal_exception.into_inner() {
        return Err(exception);
    }
    Ok(pythonize(py, &response.map_err(to_python_exception)?)?)
}

fn to_python_exception(error: ApiError) -> PyErr {
    let diagnostic = Diagnostic::from(error);
    match diagnostic.code {
        INVALID_ARGUMENT_CODE => ArgumentError::new_err(diagnostic.to_string()),
        _ => PyRuntimeError::new_err(diagnostic.to_string()),
    }
}

#[derive(Default)]
struct PythonInterpreter {
    /// Re-raised after the core returns, so that Ctrl-C stays a `KeyboardInterrupt`.
    signal_exception: OnceLock<PyErr>,
}

/// The environment is read with the GIL held, because a write to `os.environ` in another thread calls `setenv`.
impl Interpreter for PythonInterpreter {
    fn read_environment(&self) -> Result<EnvironmentVariables, String> {
        Ok(Python::attach(|_| std::env::vars_os().collect()))
    }

    fn get_home_directory(&self) -> Option<PathBuf> {
        Python::attach(|_| std::env::home_dir())
    }

    fn check_interrupt(&self) -> Result<(), String> {
        Python::attach(|py| {
            py.check_signals()
                .map_err(|exception| self.signal_exception.get_or_init(|| exception).to_string())
        })
    }
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_function(wrap_pyfunction!(call, module)?)
}
