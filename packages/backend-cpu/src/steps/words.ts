/** A growing list of 32-bit words. A job may have a hundred thousand, which as an array would keep the collector busy. */
export class Words {
  data = new Int32Array(1024);
  length = 0;

  push(word: number): void {
    if (this.length === this.data.length) this.#grow(1);
    this.data[this.length++] = word;
  }

  append(words: Int32Array): void {
    if (this.length + words.length > this.data.length) this.#grow(words.length);
    this.data.set(words, this.length);
    this.length += words.length;
  }

  view(): Int32Array {
    return this.data.subarray(0, this.length);
  }

  #grow(count: number): void {
    const data = new Int32Array(4 * (this.length + count));
    data.set(this.view());
    this.data = data;
  }
}
