#include "expr/filtered_plan.h"

#include <arrow/array/array_primitive.h>
#include <arrow/array/builder_base.h>
#include <arrow/compute/api_vector.h>
#include <arrow/compute/exec.h>
#include <arrow/record_batch.h>

#include <algorithm>
#include <utility>

#include "core/arrow_check.h"
#include "core/forwarding_plan.h"
#include "expr/filter.h"
#include "widescan/context.h"

namespace widescan::expr {
namespace {

std::shared_ptr<arrow::Array> copy_matches(const std::shared_ptr<arrow::Array>& column,
                                           const std::shared_ptr<arrow::BooleanArray>& matches) {
  arrow::compute::ExecContext execution(Context::memory_pool());
  auto copied = arrow::compute::Filter(column, matches, arrow::compute::FilterOptions::Defaults(),
                                       &execution);
  if (!copied.status().IsNotImplemented()) return check(std::move(copied)).make_array();

  // Arrow has no kernel for string views, nor for types that hold them.
  const auto builder = check(arrow::MakeBuilder(column->type(), Context::memory_pool()));
  const arrow::ArraySpan values(*column->data());
  for (int64_t row = 0; row < values.length; ++row) {
    if ((*matches)[row] == true) check(builder->AppendArraySlice(values, row, 1));
  }
  return check(builder->Finish());
}

/// The matching rows, in the columns of `schema`, which are the first of `rows`.
std::shared_ptr<arrow::RecordBatch> select(std::shared_ptr<arrow::RecordBatch> rows,
                                           const Filter& filter,
                                           const std::shared_ptr<arrow::Schema>& schema) {
  const std::shared_ptr<arrow::BooleanArray> matches = filter.evaluate(*rows);
  const int64_t count = matches->true_count();
  arrow::ArrayVector columns = rows->columns();
  columns.resize(schema->num_fields());
  // Each column is freed as soon as it is copied, so the batch is never held twice.
  rows.reset();
  if (count < matches->length()) {
    for (auto& column : columns) column = copy_matches(column, matches);
  }
  return arrow::RecordBatch::Make(schema, count, std::move(columns));
}

class FilteredReader final : public Reader {
 public:
  FilteredReader(std::unique_ptr<Reader> reader, std::shared_ptr<const Filter> filter,
                 std::shared_ptr<arrow::Schema> schema)
      : reader_(std::move(reader)), filter_(std::move(filter)), schema_(std::move(schema)) {}

  Step poll() override {
    Step step = reader_->poll();
    if (auto* rows = std::get_if<Rows>(&step)) {
      rows->rows_read = std::max(rows->rows_read, rows->batch->num_rows());
      rows->batch = select(std::move(rows->batch), *filter_, schema_);
    }
    return step;
  }

  void read_ahead() override { reader_->read_ahead(); }
  void suspend() noexcept override { reader_->suspend(); }

 private:
  const std::unique_ptr<Reader> reader_;
  const std::shared_ptr<const Filter> filter_;
  const std::shared_ptr<arrow::Schema> schema_;
};

class FilteredPlan final : public ForwardingPlan {
 public:
  FilteredPlan(std::shared_ptr<const Plan> plan, const Query& query)
      : ForwardingPlan(std::move(plan)), filter_(query.filter) {
    const std::shared_ptr<arrow::Schema> read = inner().schema();
    arrow::FieldVector fields = read->fields();
    fields.resize(query.columns.size());
    schema_ = arrow::schema(std::move(fields), read->metadata());
  }

  std::shared_ptr<arrow::Schema> schema() const override { return schema_; }
  std::unique_ptr<Reader> open(const Split& split, std::shared_ptr<Lane> lane) const override {
    return std::make_unique<FilteredReader>(inner().open(split, std::move(lane)), filter_, schema_);
  }

 private:
  const std::shared_ptr<const Filter> filter_;
  std::shared_ptr<arrow::Schema> schema_;
};

}  // namespace

std::shared_ptr<const Plan> plan_filtered(const Source& source, const Query& query) {
  if (!query.filter) return source.plan(query);
  Query wider = query;
  for (const std::string& column : query.filter->columns()) {
    if (std::ranges::count(query.columns, column) == 0) wider.columns.push_back(column);
  }
  return std::make_shared<FilteredPlan>(source.plan(wider), query);
}

}  // namespace widescan::expr
