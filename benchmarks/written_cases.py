"""Written lessons, each with two tasks that it applies to. Model-written and model-labelled."""

# when | text | a task in like words | a task in other words
_TABLE = """
changing database migrations | Run `alembic check` afterwards. | Add a migration for the coupons table | Rename a column in the orders schema
adding an API endpoint | Regenerate the client with `pnpm codegen`. | Add an endpoint that lists refunds | Expose order history over REST
touching invoice totals | Keep money in integer cents. | Invoice totals are off by one cent | The bill shows the wrong amount due
deploying to production | Announce it in the release channel first. | Deploy the hotfix | Ship version 2.3 to customers
writing tests that need the clock | Use the `frozen_time` fixture. | Write tests for the clock skew handling | Test that tokens expire after an hour
upgrading dependencies | Commit the lock file with the change. | Upgrade the React dependency | Bump lodash to the latest version
editing CSS | Use the design tokens, never hex colours. | Fix the CSS of the navbar | Make the footer teal
adding a background job | Make it safe to run twice. | Add a job that purges old carts | Process exports asynchronously in a worker queue
changing the login flow | Test with single sign-on as well. | The login page loops after a redirect | Users cannot sign in with their password
sending email | Go through the outbox table, not SMTP directly. | Send a welcome email on signup | Notify customers by mail when an order ships
working on the Dockerfile | Keep the dependency layer before the source copy. | The Dockerfile fails on ARM | Shrink the container image
adding user-facing strings | Wrap them in `t()` and add the German translation. | Add the strings for the new banner | Localise the checkout page
changing the CI workflow | Pin actions by commit hash. | Add a lint step to CI | Cache packages in GitHub Actions
logging | Never log customer addresses. | Add logging to the payment handler | Print more debug output on errors
calling the payment provider | Always send an idempotency key. | Retry calls to the payment provider | Charge the saved card through Stripe
a test is flaky | Look for shared state before adding retries. | Fix the flaky checkout test | The suite fails intermittently
editing Terraform | Run `terraform fmt` and attach the plan. | Add a bucket in Terraform | Provision a new AWS load balancer
optimising a slow query | Paste the EXPLAIN output in the pull request. | The orders query is slow | Add an index to speed up the SQL report
handling uploaded files | Stream them; they can be 2 GB. | Validate uploaded files | Let users attach images to reviews
adding a feature flag | Give it an owner and an expiry date. | Put the new cart behind a feature flag | Roll the redesign out to 10% of users with a toggle
"""  # noqa: E501

CASES = [tuple(cell.strip() for cell in line.split("|")) for line in _TABLE.strip().splitlines()]
