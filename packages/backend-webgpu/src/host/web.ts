/** Throws where there is no WebGPU. */
export async function openGpu(_hardwareOnly: boolean): Promise<GPU> {
  if (!globalThis.navigator?.gpu) throw new Error('this browser has no WebGPU, or the page is not a secure context');
  return navigator.gpu;
}

export function hasLanguageFeature(name: string): boolean {
  return globalThis.navigator?.gpu?.wgslLanguageFeatures?.has(name) ?? false;
}
