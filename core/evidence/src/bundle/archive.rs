//! The ZIP container, read in memory. Stored members are borrowed, not copied.

use std::borrow::Cow;
use std::collections::BTreeMap;

use rawzip::extra_fields::ExtraFieldId;
use rawzip::{CompressionMethod, ZipArchive, ZipFileHeaderRecord, ZipSliceArchive};

use super::refusal::{BundleError, RefusalCode, Result, quote_value};

pub(crate) const ARTIFACT_DIRECTORY: &str = "artifacts/";
pub(crate) const MAX_CONTROL_BYTES: usize = 1 << 20;
pub(crate) const MAX_ARTIFACT_BYTES: usize = 16 << 20;
const MAX_CONTENT_BYTES: usize = 64 << 20;
/// The content limit, plus space for headers.
pub const MAX_BUNDLE_BYTES: usize = MAX_CONTENT_BYTES + (1 << 20);
const MAX_MEMBERS: usize = 128;
const MAX_ENTRIES: usize = 1024;

const LATEST_ZIP_VERSION: u8 = 63;
const FILE_TYPE_BITS: u32 = 0o170_000;
const REGULAR_FILE: u32 = 0o100_000;
const DIRECTORY: u32 = 0o040_000;
/// Encrypted, patched, strongly encrypted, or with masked headers.
const UNREADABLE_FLAGS: u16 = 0x0001 | 0x0020 | 0x0040 | 0x2000;

pub(crate) type Zip<'a> = ZipSliceArchive<&'a [u8]>;
pub(crate) type ArchiveFiles<'a> = BTreeMap<&'a str, Cow<'a, [u8]>>;

fn make_archive_error(message: impl Into<String>) -> BundleError {
    BundleError::new(RefusalCode::BadArchive, message)
}

fn make_zip_error(error: rawzip::Error) -> BundleError {
    make_archive_error(format!("the file is not a complete ZIP archive ({error})"))
}

pub(crate) fn make_too_large_error() -> BundleError {
    BundleError::new(
        RefusalCode::OverLimit,
        format!("the bundle contains over {} MiB", MAX_CONTENT_BYTES >> 20),
    )
}

pub(crate) fn open_archive(bytes: &[u8]) -> Result<Zip<'_>> {
    let zip = match bytes.len() {
        0 => return Err(make_archive_error("the file is empty")),
        size if size > MAX_BUNDLE_BYTES => return Err(make_too_large_error()),
        _ => ZipArchive::from_slice(bytes).map_err(make_zip_error)?,
    };
    if locate_central_directory(bytes, zip.eocd_offset() as usize) != Some(zip.directory_offset()) {
        return Err(make_archive_error(
            "the archive is corrupt: the central directory's offset does not match the end record",
        ));
    }
    Ok(zip)
}

/// Returns the central directory's offset, computed from `end` and its declared size. Some readers use that and others
/// use the declared offset, so a mismatch could show them different members. Only data prepended to the archive
/// explains a mismatch, and it makes the declared offset too small.
fn locate_central_directory(bytes: &[u8], end: usize) -> Option<u64> {
    const ZIP64_END_BYTES: usize = 76;
    let zip64 = end.checked_sub(ZIP64_END_BYTES).filter(|offset| bytes[*offset..].starts_with(b"PK\x06\x06"));
    let read_field = |field: usize| match zip64 {
        Some(offset) => Some(u64::from_le_bytes(*bytes.get(offset + 40 + 8 * field..)?.first_chunk()?)),
        None => Some(u32::from_le_bytes(*bytes.get(end + 12 + 4 * field..)?.first_chunk()?).into()),
    };
    let (size, offset) = (read_field(0)?, read_field(1)?);
    (zip64.unwrap_or(end) as u64).checked_sub(size).filter(|start| offset <= *start)
}

/// Extracts every file, by name. All sizes are checked before anything is inflated.
pub(crate) fn extract_files<'a>(zip: &'a Zip) -> Result<ArchiveFiles<'a>> {
    let (mut entries, mut total_size) = (BTreeMap::new(), 0);
    for entry in zip.entries() {
        let entry = entry.map_err(make_zip_error)?;
        let name = str::from_utf8(entry.file_path().as_bytes())
            .map_err(|_| make_archive_error("a member name is not UTF-8"))?;
        total_size += validate_entry_size(name, &entry).map_err(|error| error.with_archive_member(name))?;
        if entries.insert(name, entry).is_some() {
            return Err(make_archive_error(format!("the archive contains {} twice", quote_value(name))));
        }
        if total_size > MAX_CONTENT_BYTES {
            return Err(make_too_large_error());
        }
        if entries.len() > MAX_ENTRIES {
            break;
        }
    }
    let (directories, names): (Vec<&str>, Vec<&str>) = entries.keys().partition(|name| name.ends_with('/'));
    if names.len() > MAX_MEMBERS || entries.len() > MAX_ENTRIES {
        return Err(BundleError::new(
            RefusalCode::OverLimit,
            format!("the archive has over {MAX_MEMBERS} members"),
        ));
    }
    if let Some(empty) =
        directories.iter().find(|directory| !names.iter().any(|name| name.starts_with(*directory)))
    {
        return Err(make_archive_error(format!(
            "the archive contains the empty directory {}",
            quote_value(empty)
        )));
    }
    let read = |name| {
        Ok((name, extract_entry(zip, &entries[name]).map_err(|error| error.with_archive_member(name))?))
    };
    names.into_iter().map(read).collect()
}

/// Whether a `/`-separated path is relative and normalized: no empty, `.` or `..` component.
pub(crate) fn is_plain_relative(path: &str) -> bool {
    path.split('/').all(|component| !matches!(component, "" | "." | ".."))
}

fn validate_entry_size(name: &str, entry: &ZipFileHeaderRecord) -> Result<usize> {
    let (path, file_type, max_size) = match name.strip_suffix('/') {
        Some(path) => (path, DIRECTORY, 0),
        None if name.starts_with(ARTIFACT_DIRECTORY) => (name, REGULAR_FILE, MAX_ARTIFACT_BYTES),
        None => (name, REGULAR_FILE, MAX_CONTROL_BYTES),
    };
    if !is_plain_relative(path) || path.contains(['\\', '\0']) {
        return Err(make_archive_error("this name is not a plain relative path"));
    }
    if path.len() > 4000 || path.split('/').any(|component| component.len() > 255) {
        return Err(make_archive_error("this name is too long for a file"));
    }
    if ![0, REGULAR_FILE, file_type].contains(&(entry.external_attributes() >> 16 & FILE_TYPE_BITS)) {
        return Err(make_archive_error("the member is a symlink or special file"));
    }
    if entry.flags().bits() & UNREADABLE_FLAGS != 0 {
        return Err(make_archive_error("the member is encrypted"));
    }
    usize::try_from(entry.uncompressed_size_hint()).ok().filter(|size| *size <= max_size).ok_or_else(|| {
        BundleError::new(RefusalCode::OverLimit, format!("the member is over {} MiB", max_size >> 20))
    })
}

fn extract_entry<'a>(zip: &'a Zip, entry: &ZipFileHeaderRecord) -> Result<Cow<'a, [u8]>> {
    let local = zip.get_entry(entry.wayfinder()).map_err(make_zip_error)?;
    let name = entry.file_path().as_bytes();
    // `unzip` prefers this field's name, which follows a version and a checksum.
    let overrides_name = |(id, field): (ExtraFieldId, &[u8])| {
        id == ExtraFieldId::INFO_ZIP_UNICODE_PATH && field.get(5..) != Some(name)
    };
    if local.local_header().file_path().as_bytes() != name || entry.extra_fields().any(overrides_name) {
        return Err(make_archive_error("the member's headers contain different names"));
    }
    let version_needed = zip.get_ref().get(entry.central_directory_offset() as usize + 6);
    if version_needed.is_none_or(|version| *version > LATEST_ZIP_VERSION) {
        return Err(make_archive_error("the member is corrupt: it needs a ZIP version that does not exist"));
    }
    let size = entry.uncompressed_size_hint() as usize;
    let content = match entry.compression_method() {
        CompressionMethod::STORE => Cow::Borrowed(local.data()),
        CompressionMethod::DEFLATE => miniz_oxide::inflate::decompress_to_vec_with_limit(local.data(), size)
            .map_err(|_| make_archive_error("the member is corrupt, or inflates past its declared size"))?
            .into(),
        other => {
            return Err(make_archive_error(format!(
                "the member is compressed with {other}; only deflate is supported"
            )));
        }
    };
    if content.len() != size || crc32fast::hash(&content) != entry.crc32() {
        return Err(make_archive_error("the member is corrupt: its size or CRC-32 is wrong"));
    }
    Ok(content)
}
