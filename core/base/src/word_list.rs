//! Word lists stored as one space-separated string.

/// On words this short, `str::split` is several times slower.
pub fn split_word_list(list: &str) -> impl Iterator<Item = &[u8]> {
    list.as_bytes().split(|&byte| byte == b' ')
}

pub fn contains_word(list: &str, word: &str) -> bool {
    split_word_list(list).any(|entry| entry == word.as_bytes())
}
