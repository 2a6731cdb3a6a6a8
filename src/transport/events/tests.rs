use super::*;

type Parsed = (Vec<(Option<String>, String)>, Option<String>);

fn parse_in_random_chunks(text: &str) -> Parsed {
    let (mut parser, mut events, mut rest) = (Parser::new(usize::MAX), Vec::new(), text);
    while !rest.is_empty() {
        let (chunk, later) = rest.split_at(rest.floor_char_boundary(fastrand::usize(..12)));
        parser.feed(Chunk { text: chunk.into(), bytes: chunk.len() });
        events.extend(std::iter::from_fn(|| parser.next_event().unwrap()));
        rest = later;
    }
    events.extend(parser.finish());
    let events = events.into_iter().map(|event| (event.name.map(String::from), event.data.into()));
    (events.collect(), parser.last_id.map(String::from))
}

/// The format's rules, stated as plainly as possible, for a whole body at once.
fn parse_whole(text: &str) -> Parsed {
    let text = text.replace("\r\n", "\n").replace('\r', "\n");
    let (mut events, mut last_id, mut block) = (Vec::new(), None, Vec::new());
    let lines: Vec<_> = text.split_terminator('\n').collect();
    for (index, line) in lines.iter().chain(&[""]).enumerate() {
        if !line.is_empty() {
            block.extend(line.split_once(':').map(|(name, value)| (name, value.strip_prefix(' ').unwrap_or(value))));
            continue;
        }
        let values = |wanted| block.iter().filter(move |(name, _)| *name == wanted).map(|(_, value)| value.to_string());
        if let Some(id) = values("id").next_back().filter(|_| index < lines.len()) {
            last_id = Some(id).filter(|id| !id.is_empty());
        }
        let data = values("data").collect::<Vec<_>>().join("\n");
        events.extend((!data.is_empty()).then(|| (values("event").next_back(), data)));
        block.clear();
    }
    (events, last_id)
}

#[test]
fn any_body_in_any_chunks_gives_the_events_of_the_whole() {
    const PARTS: [&str; 16] = [
        "data:", "data: ", "event:", "id:", "retry:", ":", " ", "\n", "\n", "\r", "\r\n", "\n\n", "x", "7", "é😀",
        "\u{2028}",
    ];
    for seed in 0..std::env::var("FUZZ_CASES").map_or(5_000, |cases| cases.parse().unwrap()) {
        fastrand::seed(seed);
        let text: String = (0..fastrand::u32(..40)).filter_map(|_| fastrand::choice(PARTS)).collect();
        assert_eq!(parse_in_random_chunks(&text), parse_whole(&text), "seed {seed}: {text:?}");
    }
}
