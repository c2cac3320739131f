import { createHandler } from "edgefunnel/edge";

export { Compactor, Inbox, Scanner } from "edgefunnel/edge";

const analytics = createHandler({
  basePath: "/analytics",
  // Anyone may see the totals of one dataset. Put your own sign-in here.
  authorize: (_request, dataset) => (dataset === "public" ? ["totals"] : []),
});

export default {
  fetch(request, env, context) {
    if (new URL(request.url).pathname.startsWith("/analytics/")) return analytics.fetch(request, env, context);
    return new Response("The rest of your site");
  },
};
