import { createHmac, timingSafeEqual } from "node:crypto";

export function isAuthentic(body: string, signature: Buffer, key: string): boolean {
  const expected = createHmac("sha256", key).update(body).digest();
  return expected.length === signature.length && timingSafeEqual(expected, signature);
}
