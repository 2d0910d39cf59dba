// The Python child: JSON lines in both directions, started again whenever it is found dead.

import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { readFileSync } from "node:fs";

type Waiter = { resolve(result: any): void; reject(error: Error): void };
type Answerer = (method: string, params: any) => Promise<unknown>;

const MISSES_BEFORE_RESTART = 3;
/** The user's own deadline for a recall, if they set one. No other deadline is shorter. */
export const TIMEOUT_MS =
  Math.min(Math.max(Number(process.env.PI_MEMORY_TIMEOUT) || 0, 0), 3600) * 1000;
const START_MS = Math.max(15_000, TIMEOUT_MS);
const EXIT_MS = 2000;

export class Child {
  private process?: ChildProcessWithoutNullStreams;
  private waiters = new Map<number, Waiter>();
  private lastId = 0;
  private misses = 0;
  private patientCalls = 0;
  private closed = false;
  private starts = 0;
  private started: Promise<void> = Promise.resolve();

  constructor(
    private cwd: string,
    private greeting: object,
    private answer: Answerer,
  ) {}

  /** Starts a child unless one is running. Each is first told which conversation it serves. */
  async ready(): Promise<void> {
    this.running();
    await this.started;
  }

  /** Without a deadline the call waits for as long as the child lives. */
  async call(method: string, params: object = {}, deadlineMs?: number): Promise<any> {
    if (this.closed) throw new Error("The conversation has ended.");
    const child = this.running();
    const id = ++this.lastId;
    const reply = new Promise<any>((resolve, reject) => this.waiters.set(id, { resolve, reject }));
    child.stdin.write(lineOf({ id, method, params }));
    if (deadlineMs !== undefined) {
      const timer = setTimeout(() => this.miss(id, child), deadlineMs);
      return reply.finally(() => clearTimeout(timer));
    }
    this.patientCalls++;
    return reply.finally(() => this.patientCalls--);
  }

  /** The child exits at the end of its input; `pi -p` cannot exit before it does. */
  close(): void {
    const child = this.process;
    this.closed = true;
    child?.stdin.end();
    setTimeout(() => child?.kill("SIGKILL"), EXIT_MS).unref();
  }

  private running(): ChildProcessWithoutNullStreams {
    if (this.process) return this.process;
    const child = (this.process = this.spawn());
    this.started = this.call("start", { ...this.greeting, again: this.starts++ > 0 }, START_MS);
    this.started.catch(() => {});
    return child;
  }

  private spawn(): ChildProcessWithoutNullStreams {
    const launch = JSON.parse(readFileSync(new URL("launch.json", import.meta.url), "utf8"));
    const child = spawn(launch.command, launch.args, {
      cwd: this.cwd,
      env: { ...process.env, ...launch.env },
      windowsHide: true,
    });
    let unread = "";
    let complaint = "";
    // Not readline, which also splits at U+2028.
    child.stdout.setEncoding("utf8").on("data", (chunk: string) => {
      const lines = (unread + chunk).split("\n");
      unread = lines.pop() ?? "";
      for (const line of lines) this.receive(child, line).catch(() => {});
    });
    child.stderr.setEncoding("utf8").on("data", (chunk: string) => {
      complaint = (complaint + chunk).slice(-500);
    });
    child.stdin.on("error", () => {});
    child.on("error", (error) => this.lose(child, error.message));
    child.on("close", (code, signal) => this.lose(child, complaint.trim() || `${signal ?? code}`));
    return child;
  }

  private async receive(child: ChildProcessWithoutNullStreams, line: string): Promise<void> {
    const { id, ask, method, params, result, error } = JSON.parse(line);
    this.misses = 0;
    if (method !== undefined) {
      const reply = await this.answer(method, params).then(
        (result) => ({ answer: ask, result: result ?? null }),
        (error) => ({ answer: ask, error: String(error?.message ?? error) }),
      );
      if (ask !== undefined) child.stdin.write(lineOf(reply));
      return;
    }
    const waiter = this.waiters.get(id);
    this.waiters.delete(id);
    if (error === undefined) waiter?.resolve(result);
    else waiter?.reject(new Error(error));
  }

  private miss(id: number, child: ChildProcessWithoutNullStreams): void {
    this.waiters.get(id)?.reject(new Error("pi-memory did not answer in time."));
    this.waiters.delete(id);
    // A child that is busy with a command is slow, not stuck.
    if (++this.misses >= MISSES_BEFORE_RESTART && !this.patientCalls) child.kill("SIGKILL");
  }

  private lose(child: ChildProcessWithoutNullStreams, cause: string): void {
    if (this.process !== child) return;
    this.process = undefined;
    this.misses = 0;
    const error = new Error(`pi-memory stopped: ${cause}`);
    for (const { reject } of this.waiters.values()) reject(error);
    this.waiters.clear();
  }
}

/** Half of a surrogate pair, as a cut string has, is not text to Python. */
function lineOf(message: object): string {
  const whole = (_key: string, it: unknown) => (typeof it === "string" ? it.toWellFormed() : it);
  return `${JSON.stringify(message, whole)}\n`;
}
