// Package simulation holds a seeded test of the bot's guarantees.
//
// A history is a random mix of pushes, comments, buttons, merges and closes, with webhooks dropped, repeated and
// reordered, requests to GitHub failing, and the server killed. The workflow, the executor, the reporter, the catch-up,
// the store and git are the real ones. The engine is a model, and so is GitHub. The invariants are judged from what
// those two models saw, never from the bot's own account.
package simulation
