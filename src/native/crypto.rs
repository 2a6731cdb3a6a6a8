//! Randomness, hashes and signatures for OAuth.
