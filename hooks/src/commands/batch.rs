//! `forestay check --batch`: reads one JSON request per line and writes one JSON verdict per line.

use std::io::{self, BufRead, BufReader, BufWriter, IsTerminal, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use forestay_base::context::Context;
use forestay_base::lossy_json::parse_json;
use forestay_base::request::Shell;
use forestay_base::text::strip_bom;
use forestay_policy::effective::EffectivePolicy;
use forestay_policy::request::Request;

use super::progress::{Progress, get_file_size};
use crate::system::NativeWorld;

/// A line that cannot be parsed is denied, so that output lines stay aligned with input lines.
pub fn run_batch(shell: Option<Shell>, context: &Context, policy: &EffectivePolicy) -> anyhow::Result<u8> {
    // Transcodes the UTF-16 that Windows PowerShell writes.
    let stdin = DecodeReaderBytesBuilder::new().utf8_passthru(true).build(io::stdin());
    let (mut input, mut output) = (BufReader::new(stdin), BufWriter::new(io::stdout().lock()));
    let (mut line, mut line_number) = (Vec::new(), 0);
    // Verdicts printed to a terminal already show progress.
    let show_progress = io::stderr().is_terminal() && !io::stdout().is_terminal();
    let mut progress = None;
    while input.read_until(b'\n', &mut line)? > 0 {
        line_number += 1;
        let has_backlog = !input.buffer().is_empty();
        // An interactive caller has no backlog and may keep the process running for hours, so it gets no progress bar.
        if show_progress && has_backlog && progress.is_none() {
            progress = Some(Progress::start_byte_bar("Checking", get_file_size(Path::new("/dev/stdin"))));
        }
        let text = strip_bom(&line).trim_ascii();
        if !text.is_empty() {
            let verdict = match parse_json::<Request>(text) {
                Ok(request) => Request { shell: request.shell.or(shell), ..request }.run_check(
                    context,
                    policy,
                    &NativeWorld,
                ),
                Err(error) => forestay_policy::evaluate::build_unchecked_verdict(&format!(
                    "line {line_number} is not a request ({error})"
                )),
            };
            serde_json::to_writer(&mut output, &verdict).map_err(io::Error::from)?;
            output.write_all(b"\n")?;
        }
        if !has_backlog {
            output.flush()?;
        }
        progress.iter().for_each(|progress| progress.advance_by(line.len() as u64));
        line.clear();
    }
    output.flush()?;
    Ok(0)
}
