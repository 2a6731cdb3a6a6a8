//! The tool loop natively: its Rust interface, and seeded properties of provider streams and histories.

#![cfg(all(feature = "agent", not(target_arch = "wasm32")))]

mod interface;
mod properties;
mod streams;
mod world;
