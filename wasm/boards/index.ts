// "edgefunnel/boards": the dashboard's boards, which are stored with a dataset. docs/boards.md describes them.

export { applyEdits, type BoardEdit } from "./edits.js";
export {
  BOARD_LIMITS,
  BOARDS_KEY,
  type Board,
  type BoardChart,
  type BoardsFile,
  noBoards,
  parseBoards,
} from "./format.js";
export {
  type EditBoardsOptions,
  type EditBoardsResult,
  editBoards,
  type ReadBoardsOptions,
  readBoards,
} from "./stored.js";
