// The package needs no settings. This one keeps Next.js from looking for updates.
export default { experimental: { agentUpgrade: false } };
