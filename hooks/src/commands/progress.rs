//! A progress bar on stderr, drawn only in a terminal and only after `DELAY`.

use std::io::{self, IsTerminal, Read};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use forestay_base::world::{Query, QueryResponse, World};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use crate::system::NativeWorld;

const DELAY: Duration = Duration::from_millis(500);
const TICK_INTERVAL: Duration = Duration::from_millis(100);

/// The bar is erased when this is dropped.
pub struct Progress {
    bar: ProgressBar,
    ticker: Option<(Sender<()>, JoinHandle<()>)>,
}

impl Progress {
    /// For work whose length is not known.
    pub fn start_spinner(message: &'static str) -> Self {
        Self::start_bar(message, None, "{spinner} {msg} ({elapsed})")
    }

    pub fn start_file_bar(message: &'static str, total: usize) -> Self {
        Self::start_bar(
            message,
            Some(total as u64),
            "{spinner} {msg} {wide_bar} {human_pos}/{human_len} files",
        )
    }

    pub fn start_byte_bar(message: &'static str, total: Option<u64>) -> Self {
        let template = match total {
            Some(_) => "{spinner} {msg} {wide_bar} {bytes}/{total_bytes}",
            None => "{spinner} {msg}: {bytes}",
        };
        Self::start_bar(message, total, template)
    }

    /// Runs `operation` on the native file system, counting the files and directories that it opens.
    pub fn track_disk_reads<T>(message: &'static str, operation: impl FnOnce(&dyn World) -> T) -> T {
        operation(&Self::start_bar(
            message,
            None,
            "{spinner} {msg}: {human_pos} files and directories ({elapsed})",
        ))
    }

    fn start_bar(message: &'static str, total: Option<u64>, template: &str) -> Self {
        let bar = ProgressBar::with_draw_target(total, ProgressDrawTarget::hidden());
        if !io::stderr().is_terminal() {
            return Self { bar, ticker: None };
        }
        bar.set_style(ProgressStyle::with_template(template).unwrap_or_else(|_| bar.style()));
        bar.set_message(message);
        let (ticker_bar, (stop_sender, stop_receiver)) = (bar.clone(), mpsc::channel());
        // indicatif's own ticker cannot wait before it first draws.
        let ticker = thread::Builder::new().spawn(move || {
            let is_running_after =
                |timeout| stop_receiver.recv_timeout(timeout) == Err(RecvTimeoutError::Timeout);
            if is_running_after(DELAY) {
                ticker_bar.set_draw_target(ProgressDrawTarget::stderr());
                ticker_bar.tick();
                while is_running_after(TICK_INTERVAL) {
                    ticker_bar.tick();
                }
            }
        });
        Self { bar, ticker: ticker.ok().map(|ticker| (stop_sender, ticker)) }
    }

    pub fn advance_by(&self, amount: u64) {
        self.bar.inc(amount);
    }

    /// Advances by the bytes that are read.
    pub fn wrap_reader<R: Read>(&self, reader: R) -> impl Read + use<R> {
        self.bar.wrap_read(reader)
    }

    /// Hides the bar while `print` runs.
    pub fn suspend_during<T>(&self, print: impl FnOnce() -> T) -> T {
        self.bar.suspend(print)
    }
}

impl World for Progress {
    fn execute_queries(&self, queries: &[Query]) -> Vec<QueryResponse> {
        let responses = NativeWorld.execute_queries(queries);
        let opened = responses
            .iter()
            .filter(|response| matches!(response, QueryResponse::Bytes(_) | QueryResponse::Entries(_)));
        self.advance_by(opened.count() as u64);
        responses
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some((stop_sender, ticker)) = self.ticker.take() {
            drop(stop_sender);
            _ = ticker.join();
        }
        self.bar.finish_and_clear();
    }
}

/// Returns `None` if `file` is not a regular file, such as a pipe.
pub fn get_file_size(file: &std::path::Path) -> Option<u64> {
    file.metadata().ok().filter(std::fs::Metadata::is_file).map(|meta| meta.len())
}
