import { existsSync } from 'node:fs';
import { getDevice } from '@tensel/backend-webgpu';
import { chromiumOnPath } from './chromium.ts';
import { leaveOut } from './prerequisites.ts';

/** The software adapter that comes with Debian's Chromium. */
const SWIFTSHADER = '/usr/lib/chromium/vk_swiftshader_icd.json';

async function findAdapter(): Promise<boolean> {
  const { VK_ICD_FILENAMES, VK_DRIVER_FILES } = process.env;
  const hasHardware = existsSync('/dev/dri') || existsSync('/dev/nvidiactl');
  if (!VK_ICD_FILENAMES && !VK_DRIVER_FILES && !hasHardware && existsSync(SWIFTSHADER)) {
    process.env.VK_ICD_FILENAMES = SWIFTSHADER;
  }
  try {
    await getDevice();
    return true;
  } catch (error) {
    return leaveOut('the WebGPU tests', (error as Error).message);
  }
}

/** Whether WebGPU has an adapter here, in hardware or in software. */
export const hasGpu: boolean = await findAdapter();

/** The path of a Chromium on the `PATH`. */
export function findChromium(): string | false {
  return chromiumOnPath() ?? leaveOut('the browser tests', 'there is no chromium on the PATH');
}
