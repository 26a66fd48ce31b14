import { createModel, createReferenceBackend } from '../src/index.ts';

/** A model on `reference`, and the plans that it has been given so far. */
export async function recordingModel(graph) {
  const reference = createReferenceBackend();
  const plans = [];
  const compile = (plan, note) => {
    plans.push(plan);
    return reference.compile(plan, note);
  };
  return { model: await createModel(graph, { ...reference, compile }), plans };
}
