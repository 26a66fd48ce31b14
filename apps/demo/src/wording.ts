import type { BackendName } from 'tensel';

export const BACKEND_LABELS: Record<BackendName, string> = { cpu: 'CPU', webgpu: 'WebGPU', reference: 'Reference' };

const threeDigits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });

export function rounded(value: number): string {
  return threeDigits.format(value);
}

/** As code would write it. Integers keep all their digits. */
export function formatValue(value: number | bigint, digits = 4): string {
  return String(typeof value === 'bigint' || Number.isInteger(value) ? value : Number(value.toPrecision(digits)));
}

export function duration(milliseconds: number): string {
  return milliseconds < 999.5 ? `${rounded(milliseconds)}\u00a0ms` : `${rounded(milliseconds / 1000)}\u00a0s`;
}

export function fileSize(bytes: number): string {
  return bytes < 999_500 ? `${rounded(bytes / 1e3)} kB` : `${(bytes / 1e6).toFixed(1)} MB`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Tensel's messages are clauses. */
export function sentence(clause: string): string {
  return `${clause.charAt(0).toUpperCase()}${clause.slice(1).replace(/\.$/, '')}.`;
}

export function withoutExtension(name: string): string {
  return name.replace(/\.\w+$/, '');
}
