// One process, so that the tarball is packed and installed once.
import './contents.mjs';
import './runtimes.mjs';
import './pages.mjs';
