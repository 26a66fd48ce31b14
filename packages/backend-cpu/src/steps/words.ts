/** A growing list of 32-bit words. A job may have a hundred thousand, which as an array would keep the collector busy. */
export class Words {
  data = new Int32Array(1024);
  length = 0;

  push(word: number): void {
    if (this.length === this.data.length) {
      const data = new Int32Array(4 * this.length);
      data.set(this.data);
      this.data = data;
    }
    this.data[this.length++] = word;
  }

  view(): Int32Array {
    return this.data.subarray(0, this.length);
  }
}
