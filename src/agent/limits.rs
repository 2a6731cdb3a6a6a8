//! The bounds that only the loop has.

/// Blocks, items or calls in one turn of a model.
pub const MAX_TURN_PARTS: usize = 1_024;
/// The stream of one turn, framing included.
pub const MAX_TURN_BYTES: usize = 128 << 20;
/// Images of one result or message that a model sees.
pub const MAX_IMAGES: usize = 20;
/// The base64 of one image that a model sees.
pub const MAX_IMAGE_CHARS: usize = 5 << 20;
/// Branches and references that are folded into the root of one schema.
pub const MAX_SCHEMA_BRANCHES: usize = 256;
/// The default for a turn's output at Anthropic, whose API demands a figure.
pub const ANTHROPIC_MAX_TOKENS: u64 = 8_192;
