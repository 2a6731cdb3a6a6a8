// What the benchmark asks of each client that it times. A missing member is work that the client doesn't do.
import type { jsonSchemaValidator } from '@modelcontextprotocol/client';
import type { Turn } from '../work/payloads.ts';
import type { Fetch } from '../work/server.ts';

export interface Settings {
  url: string;
  fetch: Fetch;
  /** Every client is told the revision, so that none spends a request on finding it. */
  revision: '2025-11-25' | '2026-07-28';
  /** Stands in for the client's own validator. */
  validator?: jsonSchemaValidator;
  cacheTtlMs?: number;
  /** An OAuth access token, from a login that is over. */
  accessToken?: string;
}

export interface Result {
  content?: { type: string; text?: string; data?: string }[];
  structuredContent?: { records: unknown[] };
}

export interface Client {
  call(name: string, args: Record<string, unknown>, onProgress?: () => void): Promise<Result>;
  list(): Promise<{ name: string }[]>;
  close(): Promise<void>;
}

/** Runs the tool loop to its end, and hands over each piece of text as it comes. */
export type Chat = (messages: Turn[], onText: (text: string) => void) => Promise<void>;

export interface Subject {
  connect(settings: Settings): Promise<Client>;
  /** Whether it holds structured output against the schema that the server lists. */
  checksOutput?: boolean;
  openChat?(settings: Settings, baseUrl: string): Promise<{ chat: Chat; close(): Promise<void> }>;
  /** Connects to every server and lists its tools, then closes. Without it, that is done with a client for each. */
  listAll?(urls: string[], settings: Settings): Promise<unknown[]>;
}
