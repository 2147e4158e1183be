// `runHook`: passes an event to the core, together with the result of the custom check.
import { type Bytes, type Core, encodeContent } from "./core.js";
import type { Effect, HookReply, Host, Opinion, Question, ToolCall } from "./generated.js";

type CustomCheckResult = Opinion | null | undefined;

/** A user-supplied check. It can only tighten the verdict. If it throws, the call is denied. */
export type CustomCheck = (
  call: ToolCall,
  effects: Effect[],
) => CustomCheckResult | Promise<CustomCheckResult>;

export interface HookOptions {
  /** The home directory. Defaults to that of the current user. */
  home?: string | null | undefined;
  check?: CustomCheck | undefined;
}

export function createHookRunner(core: Core) {
  async function runCustomCheck(check: CustomCheck, { call, effects }: Question): Promise<CustomCheckResult> {
    try {
      const result = await check(call, effects);
      return result === undefined || result === null
        ? null
        : core("custom_check_result", { returned: result });
    } catch (error) {
      return core("custom_check_result", { threw: String(error) });
    }
  }

  return {
    /** Handles one host event, writes the log and the state, and returns the reply to print. */
    async runHook(host: Host, payload: string | Bytes, options: HookOptions = {}): Promise<HookReply> {
      const { home, check, ...unknownOptions } = options;
      for (const name in unknownOptions)
        throw new TypeError(`unknown option \`${name}\`, expected \`home\` or \`check\``);
      const attachments = [encodeContent(payload)];
      try {
        const checkInput =
          check === undefined ? null : core("custom_check_input", { host, home }, attachments);
        const customResult = checkInput && (await runCustomCheck(check as CustomCheck, checkInput));
        return core("hook", { host, home, custom_result: customResult }, attachments);
      } catch (error) {
        return core("hook_failure", { host, home, cause: String(error) }, attachments);
      }
    },
  };
}
