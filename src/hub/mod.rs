//! Many servers as one.

/// Many servers as one.
pub struct Hub;
