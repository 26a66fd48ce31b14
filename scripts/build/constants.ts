// Bundling turns a package's constants into variables, which users' bundlers then have to keep.
import { minify } from 'terser';

/** Hosts import optional packages by a variable on purpose, and nobody bundles the apps. */
const LEFT_ALONE = /(dist.host|apps.\w+.dist).[\w-]+\.js$/;

/** Folds constants, and what is named only once into that place. Calls, names and lines stay, for stack traces. */
export async function foldConstants({ path, code }: { path: string; code: string }): Promise<{ code: string }> {
  if (LEFT_ALONE.test(path)) return { code };
  const folded = await minify(code, {
    module: true,
    ecma: 2020,
    compress: {
      defaults: false,
      arrows: true,
      collapse_vars: true,
      evaluate: true,
      hoist_funs: true,
      hoist_props: true,
      passes: 2,
      properties: true,
      reduce_vars: true,
      // Nothing here is a constructor but a class.
      unsafe_arrows: true,
      unsafe_methods: true,
      unused: true,
    },
    mangle: false,
    format: { beautify: true, indent_level: 2, preserve_annotations: true },
  });
  return { code: folded.code as string };
}
