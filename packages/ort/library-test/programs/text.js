import Ocr from '@gutenye/ocr-node';

const lines = await (await Ocr.create()).detect(process.argv[2]);
console.log(JSON.stringify(lines.map(({ text, box }) => ({ text, box }))));
