#!/usr/bin/env node
import { CommanderError } from 'commander';
import { UsageError } from './arguments.ts';
import { createProgram } from './program.ts';
import { describeFailure, printJson, reportFailure, watchStreams } from './terminal.ts';

watchStreams();
const program = createProgram();
let currentFile: string | undefined;
program.hook('preAction', (_, { processedArgs: [subject] }) => {
  if (typeof subject === 'string') currentFile = subject;
});
try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  else {
    reportFailure(error, error instanceof UsageError ? undefined : currentFile);
    if (error instanceof UsageError) process.exitCode = 2;
    else if (program.opts().json) printJson({ file: currentFile, ...describeFailure(error) });
  }
}
