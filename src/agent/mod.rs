//! The tool loop.
