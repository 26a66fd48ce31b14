const { NonRealTimeVAD } = require('@ricky0123/vad-node');

const [RATE, FRAME] = [16000, 1536];

/** Silence, and then a buzz with the resonances of a vowel. */
function sampleAt(time) {
  let sum = 0;
  for (let pitch = 120; pitch < 3500; pitch += 120) {
    const gain = [700, 1200, 2600].reduce((total, formant) => total + 1 / (1 + ((pitch - formant) / 100) ** 2), 0);
    sum += gain * Math.sin(2 * Math.PI * pitch * (time + 0.002 * Math.sin(20 * time)));
  }
  return time < 0.5 ? 0 : 0.05 * sum;
}

NonRealTimeVAD.new().then(async ({ frameProcessor }) => {
  const probabilities = [];
  for (let start = 0; start < 2 * RATE; start += FRAME) {
    const frame = Float32Array.from({ length: FRAME }, (_, index) => sampleAt((start + index) / RATE));
    probabilities.push((await frameProcessor.process(frame)).probs.isSpeech);
  }
  console.log(JSON.stringify(probabilities));
});
