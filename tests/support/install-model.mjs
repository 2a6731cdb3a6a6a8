// The model installs itself on its first start, which two test files must not do at once.
import { serveModel, withoutShared } from './servers.mjs';

if (!withoutShared) await (await serveModel()).close();
