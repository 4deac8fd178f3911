export default async function bundleSandbox() {}
