import { memoryStore } from "../../dist/store/memory-store.js";
import { testWritableStore } from "./conformance.mjs";

testWritableStore(memoryStore);
