//! What a mistyped name may have meant.

/// A sentence that names the nearest of `known`, or all of a short list. It starts with a space, or is empty.
pub fn hint(typed: &str, known: &[String]) -> String {
    match nearest(typed, known) {
        Some(name) => format!(" Did you mean \"{name}\"?"),
        None if (1..=12).contains(&known.len()) => format!(" Choose from: {}.", known.join(", ")),
        None => String::new(),
    }
}

fn nearest<'a>(typed: &str, known: &'a [String]) -> Option<&'a String> {
    let typed = typed.to_lowercase();
    let likeness = |name: &String| {
        let name = name.to_lowercase();
        // A hub's names start with their server's, which people leave out.
        let bare = name.rsplit("__").next().unwrap_or_default();
        let part = if typed.len() > 2 && name.contains(&typed) { 0.6 } else { 0.0 };
        [&name, bare].map(|name| strsim::normalized_damerau_levenshtein(&typed, name)).into_iter().fold(part, f64::max)
    };
    let scored = known.iter().rev().map(|name| (likeness(name), name));
    scored.filter(|(score, _)| *score >= 0.55).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name)
}
