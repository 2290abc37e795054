from django.db import migrations

# A function, because Postgres keeps its plan, and planning it takes longer than running it.
# A grace period ends by the clock, with no job to wait for.
CREATE = """
CREATE FUNCTION billing_standing(workspace uuid, billing boolean, grace interval) RETURNS json
LANGUAGE plpgsql STABLE SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    this_month date := date_trunc('month', now() AT TIME ZONE 'UTC');
    account billing_account;
    plan billing_plan;
BEGIN
    IF billing THEN
        SELECT * INTO account FROM billing_account WHERE workspace_id = workspace;
        SELECT * INTO plan FROM billing_plan WHERE id = coalesce(
            account.granted_plan_id,
            CASE WHEN account.owing_since IS NULL OR account.owing_since > now() - grace
                 THEN account.paid_plan_id END,
            (SELECT id FROM billing_plan WHERE is_default)
        );
    END IF;
    RETURN (
        SELECT json_build_object(
            'plan', plan, 'account', account, 'month', this_month, 'used', json_build_object(
                'monthly_writes', coalesce(sum(writes) FILTER (WHERE day >= this_month), 0),
                'monthly_recalls', coalesce(sum(recalls) FILTER (WHERE day >= this_month), 0),
                'stored_bytes', coalesce(sum(growth), 0)))
        FROM (SELECT month AS day, writes, recalls, growth FROM billing_monthtotal
              WHERE workspace_id = workspace
              UNION ALL
              SELECT day, writes, recalls, growth FROM billing_usage
              WHERE workspace_id = workspace AND NOT share = 0) counts
    );
END $$
"""


class Migration(migrations.Migration):
    dependencies = [("billing", "0002_plans_and_stored_bytes")]

    operations = [migrations.RunSQL([CREATE], "DROP FUNCTION billing_standing")]
