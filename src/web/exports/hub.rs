//! Many servers.
