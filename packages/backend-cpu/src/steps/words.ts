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

  /** Adds the last `period` words `count` more times, each word going on by as much as it did from the period before. */
  extrapolate(period: number, count: number): void {
    for (let left = count * period; left > 0; left--) {
      this.push(2 * this.data[this.length - period] - this.data[this.length - 2 * period]);
    }
  }

  view(): Int32Array {
    return this.data.subarray(0, this.length);
  }
}
