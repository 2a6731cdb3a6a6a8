export type { OAuthOptions, OAuthStore } from './options.js';
export { handleOAuthCallback } from './page-login.js';
