// npm runs this when it installs the repository from git. Nothing is installed yet that it could import.
import { execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';

// pnpm runs it too, on an ordinary install of the workspace.
if (!process.env.npm_execpath?.includes('pnpm')) {
  // These say where the user's install goes, and would send the workspace's there as well.
  const isPlacement = (name) => /^npm_config_(global|location|(local_|global_)?prefix)$/i.test(name);
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !isPlacement(name)));
  const isFromPnpm = existsSync('node_modules/.modules.yaml');
  if (!isFromPnpm) rmSync('node_modules', { recursive: true, force: true });
  execSync('npm run -s build && npx tsx scripts/bundle.ts', { env, stdio: 'inherit' });
}
