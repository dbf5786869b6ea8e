import assert from "node:assert/strict";
import { test } from "node:test";
import { ChatList } from "../../src/features/chat/chat-list";
import { restoreChats, serializeChats } from "../../src/features/chat/saved-chats";
import { createFakeHost } from "./fake-host";

void test("an unsent edit is pending work while its prompt is not loaded", () => {
  const [oldList, list] = [new ChatList(createFakeHost().host), new ChatList(createFakeHost().host)];
  assert.equal(oldList.active.hasPendingWork, false);
  oldList.active.promptEdits.set("first", { text: "Edited", omittedIndexes: [] });
  restoreChats(list, serializeChats(oldList));
  const chat = list.active;
  assert.equal(chat.hasPendingWork, true, "after a restart");
  chat.transcriptState = "loaded";
  chat.transcript.cursor = "earlier";
  assert.equal(chat.hasPendingWork, true, "with an earlier page");
  chat.transcript.cursor = "";
  assert.equal(chat.hasPendingWork, false, "in a chat without that prompt");
});
